"""The few types that every part of longdesk shares."""
