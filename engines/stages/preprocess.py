"""What the preprocess node runs: joints become features, and images become views."""

from collections.abc import Sequence

from engines.pose.finder import THUMBNAIL_SIZE
from engines.stages.features import FeatureStage
from engines.stages.packet import Packet
from engines.stages.setups import Setups
from engines.stages.spec import SourceSpec, event_sources
from engines.stages.watchdog import UNWATCHED, Watchdog

MAX_COMPILE_S = 120.0  # the first time that a kind of image is seen


class PreprocessStage:
    """Prepares each packet for the models. The joints of a station's sensors pass as they are."""

    def __init__(
        self,
        sources: Sequence[SourceSpec],
        setups: Setups | None,
        *,
        keep_frames: bool,
        watchdog: Watchdog = UNWATCHED,
    ) -> None:
        """With no `setups` there is no action model, and no features are made."""
        self._keep_frames, self._watchdog = keep_frames, watchdog
        of_joints = (one for one in event_sources(sources) if not (one.camera or one.station))
        self._features = {one.name: FeatureStage(one, setups) for one in of_joints if setups}
        self._cameras = {}
        if mountings := {one.name: one.camera.mounting for one in sources if one.camera}:
            from engines.pose.preprocessing import Preprocessor  # its kernels are slow to load

            self._cameras = {
                name: Preprocessor(THUMBNAIL_SIZE, one) for name, one in mountings.items()
            }

    def __call__(self, packet: Packet) -> None:
        if packet.frame:
            with self._watchdog.taking_up_to(MAX_COMPILE_S):
                packet.view = self._cameras[packet.source].view(packet.frame)
            packet.frame = packet.frame if self._keep_frames else None
        elif features := self._features.get(packet.source):
            features(packet)
