"""Carrying a blend on to more examples, where those are so few beside its own that choosing again would buy nothing.

Its choices stay: attributes, scales, splits, layers and shares. What has a parameter for each token or leaf, and so
still gains from every example, is fitted again.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.scores import Score, Scorer
from kinwise.engine.features.summaries import Feature, Own
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.boosting import Binned
from kinwise.learn.auto.members import Shapes
from kinwise.learn.auto.network import Blend, Boosted, Linear, Network
from kinwise.learn.protocol import Supervised, Training


@dataclass(frozen=True)
class Sequel:
    """`shapes` are those of the blend's trees, in their order. `relearn` fits its scorers on other examples."""

    shapes: list[Shapes]
    relearn: Callable[[Training], Mapping[Scorer, Scorer]]

    def __call__(self, blend: Supervised, training: Training) -> Blend:
        assert isinstance(blend, Blend)
        scorers = self.relearn(training)

        @cache
        def renewed(encoder: Encoder) -> Encoder:
            features = (replace(f, scorer=scorers[f.scorer]) if isinstance(f, Score) else f for f in encoder.features)
            scales = (_with_new_levels(training, *each) for each in zip(encoder.features, encoder.scales, strict=True))
            return replace(encoder, features=tuple(features), scales=tuple(scales))

        networks = [_reading(each, renewed(each.encoder)) for each in blend.networks]
        places = [n for n, each in enumerate(networks) if isinstance(each, Boosted)]
        if places:
            encoder, examples = networks[places[0]].encoder, training.examples()
            binned = Binned.of(encoder, examples.encoded(encoder), self.shapes[0].width)

            def refitted(shaped: tuple[int, Shapes]) -> None:
                place, shapes = shaped
                # Trees that start from the classes' scores come straight after the network of those.
                base = networks[place - 1].scores(examples).astype(np.float32) if shapes.has_base else None
                networks[place] = shapes.fitted(training, encoder, binned, base)

            parallel_map(refitted, zip(places, self.shapes, strict=True))
        measure = replace(blend.measure, encoder=renewed(blend.measure.encoder))
        return replace(blend, measure=measure, networks=tuple(networks))


def _reading(network: Network, encoder: Encoder) -> Network:
    if isinstance(network, Boosted | Linear):
        return replace(network, encoder=encoder)
    return replace(network, neurons=replace(network.neurons, measure=replace(network.neurons.measure, encoder=encoder)))


def _with_new_levels(training: Training, feature: Feature, scale: NumberScale | LevelScale) -> NumberScale | LevelScale:
    if isinstance(scale, NumberScale):
        return scale
    assert isinstance(feature, Own)
    return scale.including(training.forest.labels(feature.field, training.rows))
