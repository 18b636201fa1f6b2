"""The `openai` backend: OpenAI itself, and every server that `providers.py` names.

This is not pydantic-ai's model layer, which starts half a second slower and could replace only the
wire formats. The checks, the image window and the watch for cut prompts would all have to stay.
"""
