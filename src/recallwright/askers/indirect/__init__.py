"""Asks questions whose hits are not in the reply, but in the app's spans or in its prompts."""
