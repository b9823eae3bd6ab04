"""Moved to `rulegen.options.data`."""

from rulegen.options.data import FileOptions as FileOptions
from rulegen.options.data import ReadOptions as ReadOptions
