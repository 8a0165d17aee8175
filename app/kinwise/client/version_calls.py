"""The Python client's calls that make and manage a model's versions."""

from collections.abc import Sequence
from copy import copy
from typing import Self

from kinwise.client.routes import path_of, retrain_model
from kinwise.client.session import Progress, Session, reporting
from kinwise_schemas.models import Model
from kinwise_schemas.versions import Promote, Version, VersionComparison


class VersionCalls(Session):
    def retrain(
        self, model: str, *, promote: Promote = "if_not_worse", force: bool = False, progress: Progress = True
    ) -> Model:
        """Train the same request on today's data, and wait. The `decision` says whether the new version is live.

        With nothing new to learn from, and no `force`, no version is made, and the live one is returned.
        """
        with reporting(progress) as report:
            reply = retrain_model(self._connection, model, {"promote": promote, "force": force}, report)
            report("Done", 1, 1)
        return Model.model_validate(reply)

    def versions(self, model: str) -> list[Version]:
        """The versions that are kept, the newest first."""
        return list(map(Version.model_validate, self._all_pages(path_of("models", model, "versions"))["items"]))

    def promote(self, model: str, version: int) -> Model:
        """Make a version the live one, at once. This is also the rollback."""
        return Model.model_validate(self.request("POST", path_of("models", model, "versions", str(version), "promote")))

    def delete_version(self, model: str, version: int) -> None:
        """Delete a version that is not live."""
        self.request("DELETE", path_of("models", model, "versions", str(version)))

    def compare_versions(self, model: str, versions: Sequence[int] = ()) -> VersionComparison:
        """Score these versions, or all, on the same latest rows, which none of them learnt from."""
        path = path_of("models", model, "version-comparison")
        return VersionComparison.model_validate(self.request("GET", path, params={"version": list(versions)}))

    def at_version(self, version: int) -> Self:
        """This client, with that version of a model answering every query: `at_version(2).predict("risk", [7])`."""
        view = copy(self)
        view._version, view._owner = version, self._owner or self
        return view
