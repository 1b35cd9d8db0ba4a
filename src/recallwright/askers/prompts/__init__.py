"""Takes a question's hits from the prompts that the app sends through the model gateway."""
