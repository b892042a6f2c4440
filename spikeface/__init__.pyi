from .errors import SpikefaceError as SpikefaceError
