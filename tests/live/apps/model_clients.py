"""Calls a model in each way that the usual clients do, with nothing set but the environment. Prints what came back."""

import asyncio
import json

import openai
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from llama_index.core.llms import ChatMessage
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.llms.openai import OpenAI

MODEL, TEXTS = "gpt-4o-mini", ["apple", "plum"]


def answers(prompt):
    client, chain, index = openai.OpenAI(), ChatOpenAI(model=MODEL), OpenAI(model=MODEL)
    asked = {"model": MODEL, "messages": [{"role": "user", "content": prompt}]}
    yield client.chat.completions.create(**asked).choices[0].message.content
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        yield stream.get_final_completion().choices[0].message.content
    yield asyncio.run(openai.AsyncOpenAI().chat.completions.create(**asked, seed=1)).choices[0].message.content
    yield chain.invoke(f"{prompt} 1").content
    yield "".join(each.content for each in chain.stream(f"{prompt} 2"))
    yield index.chat([ChatMessage(content=f"{prompt} 3")]).message.content
    yield "".join(each.delta for each in index.stream_chat([ChatMessage(content=f"{prompt} 4")]))


def responses(prompt):
    client = openai.OpenAI()
    yield client.responses.create(model=MODEL, input=prompt).output_text
    with client.responses.stream(model=MODEL, input=prompt) as stream:
        yield stream.get_final_response().output_text
    yield "".join(each.text for each in ChatOpenAI(model=MODEL, use_responses_api=True).stream(prompt))


def vectors():
    for form in ({}, {"encoding_format": "float"}):
        yield [each.embedding for each in openai.OpenAI().embeddings.create(model="m", input=TEXTS, **form).data]
    # Counting tokens would download a vocabulary.
    yield OpenAIEmbeddings(check_embedding_ctx_length=False).embed_documents(TEXTS)
    yield OpenAIEmbedding().get_text_embedding_batch(TEXTS)


stubbed = [*answers("Stub this."), *responses("Stub this.")]
print(json.dumps({"answers": [*answers("Answer this.")], "stubbed": stubbed, "vectors": [*vectors()]}))
