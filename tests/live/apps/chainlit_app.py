"""Sends its hits both as a retrieval step and as elements. With GUARDED set, it wants a login and only polls.

With GREETS set, it greets late, which wipes what has been typed, and any question finds documents.
"""

import asyncio
import os

import chainlit as cl
from chainlit.config import config
from library import ANSWER, DOCUMENTS, PASSWORD, USERNAME, retrieve

if os.environ.get("GUARDED"):
    config.project.transports = ["polling"]

    @cl.password_auth_callback
    def sign_in(username, password):
        return cl.User(identifier="quinn") if (username, password) == (USERNAME, PASSWORD) else None


if os.environ.get("GREETS"):

    @cl.on_chat_start
    async def greet():
        await asyncio.sleep(float(os.environ["GREETS"]))
        await cl.Message("Hello! Ask me about your plan.").send()


@cl.step(type="retrieval")
async def search(questions):
    if os.environ.get("GREETS"):
        questions = [*questions, *(each["topic"] for each in DOCUMENTS[len(questions[-1]) % 3 :])]
    return retrieve(questions)


@cl.on_message
async def answer(message):
    questions = [*cl.user_session.get("questions", []), message.content]
    cl.user_session.set("questions", questions)
    hits = await search(questions)
    reply = cl.Message("", elements=[cl.Text(name=hit["id"], content=hit["text"]) for hit in hits])
    for word in ANSWER.split():
        await reply.stream_token(f"{word} ")
    await reply.send()
