"""mutatis register."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mutatis.cli.options import Device, FileOptions, Jobs, Seed, Several, Switch
from mutatis.cli.printing import show, wrote_files
from mutatis.errors import InputError

if TYPE_CHECKING:
    from mutatis.registering import Points


def register(
    source: Path,
    target: Path,
    /,
    *,
    out: Path,
    options: FileOptions | None = None,
    column: Several = None,
    weights: str | None = None,
    points: int = 5000,
    animate: Switch = False,
    sigma: float | None = None,
    loss: Literal["sinkhorn", "entropic", "mmd"] = "sinkhorn",
    epsilon: float | None = None,
    bandwidth: float | None = None,
    regularization: float | None = None,
    method: Literal["shooting", "momenta"] = "shooting",
    steps: int = 4,
    start: Literal["gaussian", "shift", "identity"] = "gaussian",
    held_out: float = 0.2,
    random_state: Seed = 0,
    n_jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Carry one shape onto another by a smooth, invertible flow.

    Parameters
    ----------
    source
        A table of points, a mesh, or an image in which dark is mass.
    target
        The same, in as many dimensions.
    out
        The folder for the moved points, the saved map and the picture.
    column
        A table's coordinate. Repeatable. By default, every column of numbers but identifiers.
    weights
        A table's column of weights.
    points
        How many points to draw from a mesh or an image.
    animate
        Also write the flow as a GIF.
    sigma
        The narrowest kernel's width. By default, held-out points choose it.
    loss
        The Sinkhorn divergence, the biased entropic cost, or the Gaussian MMD.
    epsilon
        The blur of the first two losses, as a squared distance.
    bandwidth
        The kernel width of the MMD.
    regularization
        The weight of the kinetic energy. By default, 1 / n.
    method
        Geodesic shooting, or momenta for each step of time.
    steps
        The least number of steps at the narrowest kernel.
    start
        What a straight first leg matches: means and covariances, means, or nothing.
    held_out
        The share of points kept from a trial fit, to judge it. 0 skips the trial.
    """
    from mutatis import registering
    from mutatis.files import refuse_overwrite, write_files
    from mutatis.files.shapes import SUFFIXES, read_shape
    from mutatis.maps import FlowMap

    files = options or FileOptions()
    inputs = files.inputs(source, target)
    outputs = [out / name for name in registering.OUTPUTS]
    refuse_overwrite(outputs, inputs)

    def read(path: Path, seed: int) -> "Points":
        if path.suffix.lower() in SUFFIXES:
            return registering.Points.of_shape(path, read_shape(path, points, seed))
        table = files.read(path, need_names=False).frame
        return registering.Points.of_table(path, table, column or [], weights)

    own = read(source, 2 * random_state)
    other = registering.aligned(own, read(target, 2 * random_state + 1))
    if weights and own.weights is None and other.weights is None:
        raise InputError(f"Neither file has a column {weights!r}. Check --weights.")
    flow = FlowMap(
        sigma=sigma,
        loss=loss,
        epsilon=epsilon,
        bandwidth=bandwidth,
        regularization=regularization,
        method=method,
        steps=steps,
        start=start,
        held_out=held_out,
        random_state=random_state,
        n_jobs=n_jobs,
        device=device,
    )
    contents = registering.register(flow, own, other, animate)
    written = {out / name: content for name, content in contents.items()}
    write_files(written, inputs=inputs, stale=outputs)
    show(f"Moved {len(own.table):,} points along {', '.join(own.axes)}.")
    print(flow.diagnostic_ or "No points were held out, so the fit was not judged.")
    wrote_files(out, contents)
