"""The Python package on the models in out/, and both bindings against nsm.h: INCLUDE_FOLDER"""

import copy
import pickle
import re
import sys
import unittest
from pathlib import Path

import nsm
import numpy as np
from nsm import _library

INCLUDE = Path(sys.argv.pop())
START = np.random.default_rng(0).normal(size=(12, 8, 2))


class Bindings(unittest.TestCase):
    header = re.sub("//.*", "", (INCLUDE / "nsm.h").read_text())
    fortran = (INCLUDE / "nsm.f90").read_text()

    def test_constants_are_the_headers(self) -> None:
        enums = [re.findall(r"NSM_(\w+)", body) for body in re.findall(r"enum \{([^}=]*)\}", self.header)]
        enums[-1].remove("ARRAY_COUNT")
        in_python = (_library.DEVICES, _library.PRECISIONS, _library.ARRAYS)
        self.assertEqual([[name.upper() for name in names] for names in in_python], enums)
        numbers = {name: str(number) for names in enums for number, name in enumerate(names)}
        self.assertIn(f"NSM_MAX_RANK = {_library.MAX_RANK} ", self.header)
        numbers["MAX_RANK"] = str(_library.MAX_RANK)
        self.assertEqual(dict(re.findall(r"NSM_(\w+) = (\d+)", self.fortran)), numbers)

    def test_options_are_the_headers(self) -> None:
        fields = re.findall(r"(\w+)(?:\[(\d)\])?[,;]", re.findall(r"struct \{(.*?)\}", self.header, re.S)[0])
        in_python = [(field[0], str(getattr(field[1], "_length_", ""))) for field in _library.Options._fields_]
        self.assertEqual(in_python, fields)
        in_fortran = re.findall(r":: nsm_options(.*?)end type", self.fortran, re.S)[0]
        self.assertEqual(re.findall(r"(\w+)(?:\((\d)\))? = 0", in_fortran), fields)


class Package(unittest.TestCase):
    def setUp(self) -> None:
        self.model = nsm.Model(Path("out/stepper"), gradient_steps=2)
        self.addCleanup(self.model.close)
        self.time = 2 * self.model.time_step

    def test_any_array_will_do(self) -> None:
        wanted = self.model.predict(START, self.time)
        self.assertEqual(wanted.dtype, np.float64)
        self.assertEqual(self.model.predict(START.astype(np.float32), self.time).dtype, np.float32)
        for start in (np.asfortranarray(START), START.astype(">f4"), START.tolist(), START[None]):
            np.testing.assert_array_equal(self.model.predict(start, self.time), wanted)

    def test_channels_have_names(self) -> None:
        with nsm.Model("out/named") as model:
            self.assertEqual(model.names, dict.fromkeys(("start", "field"), "pressure (Pa), velocity"))

    def test_threads_are_the_callers_choice(self) -> None:
        with nsm.Model("out/stepper", threads=3) as model:
            self.assertIn("3 threads", model.description)

    def test_gradient_is_the_slope(self) -> None:
        weights, nudge = np.cos(START), 1e-2 * np.sin(3 * START)
        above, below = (np.sum(weights * self.model.predict(START + side * nudge, self.time)) for side in (1, -1))
        self.model.predict(START, self.time)
        self.model.set("weights", weights)
        np.testing.assert_allclose(np.sum(self.model.get("start_gradient") * nudge), (above - below) / 2, rtol=1e-3)

    def test_an_export_is_a_library_too(self) -> None:
        with nsm.Model("exported", library="exported/libnsm.so") as exported:
            np.testing.assert_array_equal(exported.predict(START, self.time), self.model.predict(START, self.time))

    def test_masked_values_are_not_taken_for_numbers(self) -> None:
        self.assertRaisesRegex(ValueError, "masked values", self.model.set, "start", np.ma.masked_less(START, 0))
        whole = np.ma.masked_less(START, -100)
        np.testing.assert_array_equal(self.model.predict(whole, self.time), self.model.predict(START, self.time))

    def test_a_handle_has_one_owner(self) -> None:
        for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
            self.assertRaisesRegex(TypeError, "load one in each", duplicate, self.model)

    def test_mistakes_are_exceptions(self) -> None:
        model = self.model
        self.assertRaisesRegex(ValueError, r"needs \(12, 8, 2\)", model.predict, START.transpose(1, 0, 2), self.time)
        self.assertRaisesRegex(TypeError, "complex", model.predict, START * 1j, self.time)
        self.assertRaisesRegex(nsm.Error, "steps of 0.05", model.predict, START, 0.07)
        self.assertRaisesRegex(nsm.Error, "no NSM_LATENT", model.get, "latent")
        self.assertRaisesRegex(ValueError, "none of start", model.get, "u")
        self.assertRaisesRegex(ValueError, "too large", model.seed, 1 << 32)
        self.assertRaisesRegex(nsm.Error, "absent", nsm.Model, "absent")
        self.assertRaisesRegex(OSError, "NSM_LIBRARY", nsm.Model, "out/stepper", library="absent.so")
        model.close()
        self.assertRaisesRegex(nsm.Error, "closed", model.step, self.time)


if __name__ == "__main__":
    unittest.main()
