"""The `openai` backend: OpenAI itself, and servers such as vLLM, Ollama and llama.cpp."""
