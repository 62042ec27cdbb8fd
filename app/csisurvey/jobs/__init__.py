"""Long work on a project, and the worker process that runs it."""
