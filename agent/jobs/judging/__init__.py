"""Lets confined task code ask a model, whose key stays outside."""
