"""Where the window keeps its own files, and where it proposes to save the user's."""

from pathlib import Path

import platformdirs


def app_data(create: bool = True) -> Path:
    """Return the hidden folder that holds the demo."""
    return platformdirs.user_data_path("csi-survey", ensure_exists=create)


def proposed(project: Path | None = None) -> Path:
    """Return the folder in which a file dialog starts: the project's, unless the user would never look there."""
    if project and project.parent.resolve() != app_data(create=False).resolve():
        return project.parent
    documents = platformdirs.user_documents_path()
    return documents if documents.is_dir() else Path.home()
