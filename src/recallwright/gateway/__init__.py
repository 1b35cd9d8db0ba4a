"""The gateway between the app and its models: it passes calls on, keeps their replies, and counts them."""
