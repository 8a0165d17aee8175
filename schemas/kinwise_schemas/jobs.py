"""Work that runs in the background."""

from datetime import datetime
from typing import Any

from pydantic import Field

from kinwise_schemas.common import Problem, Reply, Status


class Job(Reply):
    id: str
    kind: str = Field(description="What the job does.")
    resource: str = Field(description="What the job makes.")
    status: Status
    progress: float = Field(description="From 0 to 1. It never goes back.")
    message: str = Field(description="The step that the job is at.")
    error: Problem | None = Field(description="Why the job failed, or null.")
    result: dict[str, Any] | None = Field(default=None, description="Once a retraining is ready, its `decision`.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobResult(Reply):
    """What a job makes from a `request`. Until it is ready, it has the job's status and error."""

    status: Status
    job: str = Field(description="The id of the job that makes it.")
    error: Problem | None = None
    request: dict[str, Any] = Field(description="What was asked for.")
    created_at: datetime
