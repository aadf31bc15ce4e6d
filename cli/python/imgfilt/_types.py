"""The types of the package's arguments and results."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, NotRequired, Protocol, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike, NDArray


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


class Shaped(Protocol):
    """An array whose samples need not be at hand, such as Dask's."""

    @property
    def shape(self) -> tuple[Any, ...]: ...
    @property
    def dtype(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Image: TypeAlias = ArrayLike | SupportsDLPack
Region: TypeAlias = str | Sequence[str] | PathLike[str] | Image


class Options(TypedDict, total=False):
    """The keywords that every function takes. `imgfilt.apply` explains them."""

    border: Literal["replicate", "zero", "reflect", "reflect101", "wrap"] | None
    range: Literal["clip", "abs", "shift", "fit"] | None
    alpha: Literal["auto", "weight", "keep", "plain"] | None
    has_alpha: bool | None
    background: str | float | None
    flip: bool
    axes: str | None
    nodata: float | Literal["none"] | None
    indexed: bool
    type: DTypeLike | None
    backend: Literal["auto", "tbb", "cuda", "scalar"] | None
    threads: int | None
    memory: int | None


class ReadOptions(Options, total=False):
    page: int | None


class WriteOptions(ReadOptions, total=False):
    format: str | None
    quality: int | None
    lossless: bool
    compression: Literal["none", "fast", "small"] | None


class Backend(TypedDict):
    name: str
    available: bool
    device: NotRequired[str]
    reason: NotRequired[str]


class LossWarning(UserWarning):
    """The result lacks something that the input had, such as precision."""
