from hazards.conftest import start  # noqa: F401
