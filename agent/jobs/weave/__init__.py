"""WeaveBench: Markdown tasks, whose deliverables and transcript a model judges."""
