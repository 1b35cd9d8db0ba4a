"""This is the pytest plugin. The names that its modules share are here, so that none has to import `hooks`."""

# The public fixtures depend on these, whose names no other project uses. A test of the user's that has its own `chat`
# or `retrieval` therefore wakes nothing.
QUERY, REPLAY, WORKER = "_recall_query", "_recall_replay", "_recall_worker"
ASKS, CHATS = "_recall_asks", "_recall_chats"
# These are the names under which the controller and the worker are registered with pytest.
CONTROLLER_PLUGIN, WORKER_PLUGIN = "recallwright-controller", "recallwright-worker"
# This is a key of xdist's `workerinput`.
SHARED_FOLDER = "recallwright_folder"
