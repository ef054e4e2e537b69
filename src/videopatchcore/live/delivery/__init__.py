"""Getting messages to a webhook, a broker or a phone, off the scoring path."""
