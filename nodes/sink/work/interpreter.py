"""TEMPORARY."""

from engines.stages.sink.interpreter import Interpreter as Interpreter
