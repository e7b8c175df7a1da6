"""From gated messages to episodes, their knowledge fields and their likenesses."""
