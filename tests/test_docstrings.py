"""Whatever users call has a docstring, which names each of its parameters and no other."""

import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest

PUBLIC_MODULES = [
    "pipelines",
    "pipelines.transforms",
    "w2v_core",
    "w2v_core.evaluate.benchmarks",
    "w2v_core.evaluate.composition",
    "w2v_core.train.dataset",
    "w2v_core.vectors.alignment",
    "w2v_core.vectors.compose",
    "w2v_core.vectors.embedding",
    "w2v_core.vectors.formats",
    "w2v_core.word2vec",
]


def is_ours(thing):
    return thing.__module__.partition(".")[0] in ("w2v_core", "pipelines")


def exported(module):
    """What `__all__` lists or, without one, what the module defines under a public name."""
    if hasattr(module, "__all__"):
        things = [getattr(module, name) for name in module.__all__]
    else:
        named = (thing for name, thing in vars(module).items() if not name.startswith("_"))
        things = [t for t in named if getattr(t, "__module__", None) == module.__name__]
    return [thing for thing in things if callable(thing)]


def members(cls):
    """Its public methods and properties, inherited ones too.

    Overrides of a library's methods, such as a transform's `expand`, are left to that library.
    """
    theirs = {name for base in cls.__mro__ if not is_ours(base) for name in vars(base)}
    for name in dir(cls):
        if name.startswith("_") or name in theirs:
            continue
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property | cached_property):
            yield getattr(member, "fget", None) or member.func
        elif inspect.isfunction(function := getattr(member, "__func__", member)):
            yield function


def described(docstring, heading):
    """The names that have a description in this section of a Google-style docstring."""
    section = re.search(rf"^{heading}:\n((?: .*\n?)+)", docstring, re.M)
    return set(re.findall(r"^ {4}\**(\w+): +\S", section[1] if section else "", re.M))


def faults(thing):
    docstring = inspect.cleandoc(thing.__doc__ or "")
    if not docstring or docstring.startswith(f"{thing.__name__}("):  # a dataclass makes one up
        return ["no docstring"]
    parameters = set(inspect.signature(thing).parameters) - {"self", "cls"}
    arguments, attributes = described(docstring, "Args"), set()
    if inspect.isclass(thing):
        arguments = arguments or described(inspect.getdoc(thing.__init__) or "", "Args")
        attributes = described(docstring, "Attributes")
    missing = [f"{name} is not described" for name in sorted(parameters - arguments - attributes)]
    takes_any = "**" in str(inspect.signature(thing))  # such keywords may be described one by one
    stale = [f"{name} is no parameter" for name in sorted(arguments - parameters) if not takes_any]
    return missing + stale


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_every_parameter_is_described(name):
    things = exported(import_module(name))
    things += [member for cls in things if inspect.isclass(cls) for member in members(cls)]
    assert things
    assert {thing.__qualname__: faults(thing) for thing in things if faults(thing)} == {}


def test_faults_are_found():
    class Base:
        def bare(self): ...

    class Example(Base):
        """Has a size.

        Args:
            size: How large.
            colour: Since removed.
        """

        def __init__(self, size, shape): ...

    Base.__module__ = Example.__module__ = "w2v_core.example"
    assert faults(Example) == ["shape is not described", "colour is no parameter"]
    assert list(map(faults, members(Example))) == [["no docstring"]]
