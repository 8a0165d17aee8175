"""The figure of accuracy against z."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.papers.lfw import Curves

COLOURS = ("#d55e00", "#0072b2")


def draw(curves: Curves, path: Path) -> None:
    """A panel for each set. The same curves give the same file."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True, squeeze=False).ravel()
    for panel, (title, forms) in zip(panels, curves.items(), strict=True):
        for colour, (form, curve) in zip(COLOURS, forms.items(), strict=True):
            panel.plot(curve.zs, curve.test.mean(axis=0), "o-", color=colour, markersize=4, label=f"{form}: test")
            panel.plot(curve.zs, curve.training.mean(axis=0), "--", color=colour, label=f"{form}: training")
            panel.set_xticks(curve.zs, [f"{z:g}" for z in curve.zs])
        panel.set(title=title, xlabel="z", ylabel="accuracy, %")
        panel.label_outer()
        panel.grid(color="0.9")
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100, metadata={"Software": None})
