"""The `anthropic` backend: Claude from Anthropic, Bedrock or Vertex, and compatible servers."""
