"""One exception for each status of the C library."""


class Error(Exception):
    """The base of every error that Brim raises."""


class InvalidArgumentError(Error, ValueError):
    """The call breaks a rule of the API."""


class UnsupportedError(Error, TypeError):
    """The call is valid, but not something that this device does."""


class NoSolutionError(Error):
    """Nothing satisfies the preference."""


class WorkspaceError(Error, ValueError):
    """The workspace is null, short or misaligned."""


class NoDeviceError(Error):
    """The device is not present."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has too little memory."""


class DriverError(Error):
    """The device's driver or the operating system refused."""


class SettingError(Error):
    """A BRIM_* environment variable has a bad value."""


class CompileError(Error):
    """A source did not compile. The message holds the compiler's log."""


ERROR_OF_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: UnsupportedError,
    3: NoSolutionError,
    4: WorkspaceError,
    5: NoDeviceError,
    6: OutOfMemoryError,
    7: DriverError,
    8: SettingError,
    9: CompileError,
}
