"""What the pytest suites share: the machine's parts, guarded operands, and checked products."""

import pytest

pytest.register_assert_rewrite("support.memory", "support.product")
