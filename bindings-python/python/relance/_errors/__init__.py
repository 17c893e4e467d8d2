"""Our exceptions, and the facts that other libraries' errors hold."""

from . import libraries as libraries
