"""One suite for every back end present."""

import pytest

pytest.register_assert_rewrite("conformance.rows")
