"""What a run listens with: a server for the app, and a private line between its own processes."""
