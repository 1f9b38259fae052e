"""`tensorrt`, as far as the back end may use it: the builder here, and the runtime in execution.py."""

import json
from enum import Enum

import numpy as np

from tests.gpu.double.execution import AllocationStrategy, DataType, Severity, runtime_classes
from tests.gpu.double.networks import read_network
from tests.gpu.double.pycuda import module_of

BUILD_STEPS = 4


class Flag(Enum):
    """Like pybind11's enums, these are no ints: `1 << flag` is a TypeError."""

    def __int__(self):
        return self.value


def tensorrt(machine):
    ten = machine.version.startswith("10.")
    creation_flag = Flag("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 1 if ten else 0})
    builder_flag = Enum("BuilderFlag", ["TF32", "FP16"] if ten else ["TF32"])
    memory_pool = Enum("MemoryPoolType", ["WORKSPACE"])

    class ILogger:
        def log(self, severity, msg):
            raise NotImplementedError

    ILogger.Severity = Severity

    class IProgressMonitor:
        def phase_start(self, phase_name, parent_phase, num_steps):
            raise NotImplementedError

        def step_complete(self, phase_name, step):
            raise NotImplementedError

        def phase_finish(self, phase_name):
            raise NotImplementedError

    class INetworkDefinition:
        _parsed = None

    class ParserError:
        def __init__(self, text):
            self._text = text

        def desc(self):
            return self._text

    class OnnxParser:
        def __init__(self, network, logger):
            self._network = network
            self._errors = []

        def parse(self, model):
            try:
                if planned := machine.enter("parse"):
                    raise ValueError(planned)
                self._network._parsed = read_network(model)
            except ValueError as error:
                self._errors.append(ParserError(str(error)))
            return not self._errors

        @property
        def num_errors(self):
            return len(self._errors)

        def get_error(self, index):
            return self._errors[index]

    class IOptimizationProfile:
        def __init__(self):
            self._shapes = {}

        def set_shape(self, input, min, opt, max):
            if not all(0 <= low <= usual <= high for low, usual, high in zip(min, opt, max, strict=True)):
                raise RuntimeError("Shape provided for min, opt or max is inconsistent with the others.")
            self._shapes[input] = [list(min), list(opt), list(max)]

    class IBuilderConfig:
        # Slots, because the real class refuses an attribute that it does not have.
        __slots__ = ("_profiles", "builder_optimization_level", "max_aux_streams", "progress_monitor")

        def __init__(self):
            self._profiles = []
            self.progress_monitor = None

        def set_memory_pool_limit(self, pool, pool_size):
            machine.require(isinstance(pool, memory_pool) and pool_size > 0, "a bad memory pool limit")

        def clear_flag(self, flag):
            machine.require(isinstance(flag, builder_flag), "a flag that is no BuilderFlag")

        def add_optimization_profile(self, profile):
            if machine.enter("add_optimization_profile"):
                return -1
            self._profiles.append(profile._shapes)
            return len(self._profiles) - 1

    class IHostMemory(np.ndarray):
        """Bytes by the buffer protocol, with `nbytes` and no length."""

        def __len__(self):
            raise TypeError("object of type 'IHostMemory' has no len()")

    class Builder:
        def __init__(self, logger):
            if planned := machine.enter("Builder"):
                logger.log(Severity.ERROR, planned)
                raise TypeError("pybind11::init(): factory function returned nullptr")
            self._logger = logger

        def create_network(self, flags=0):
            machine.require(
                not ten or flags & 1 << int(creation_flag.STRONGLY_TYPED), "a weakly typed network"
            )
            return INetworkDefinition()

        def create_builder_config(self):
            return IBuilderConfig()

        def create_optimization_profile(self):
            return IOptimizationProfile()

        def build_serialized_network(self, network, config):
            problem = machine.enter("build_serialized_network")
            parsed, profiles = network._parsed, config._profiles
            if not profiles or any(set(profile) != set(parsed.inputs) for profile in profiles):
                problem = "Network has dynamic inputs, but no optimization profile has been defined."
            if not problem and config.progress_monitor and not report_steps(config.progress_monitor):
                problem = "Build cancelled by the progress monitor."
            if problem:
                self._logger.log(Severity.ERROR, problem)
                return None
            machine.built.append([profile[parsed.inputs[0]] for profile in profiles])
            plan = {"for": [machine.version, machine.name], "network": parsed.digest, "profiles": profiles}
            return np.frombuffer(json.dumps(plan).encode(), np.uint8).view(IHostMemory)

    def report_steps(monitor):
        monitor.phase_start("Building engine", None, BUILD_STEPS)
        for step in range(BUILD_STEPS):
            monitor.phase_start("Timing tactics", "Building engine", 100)
            if machine.during_build:
                machine.during_build(step)
            going = monitor.step_complete("Timing tactics", 99)
            monitor.phase_finish("Timing tactics")
            if not (going and monitor.step_complete("Building engine", step)):
                return False
        monitor.phase_finish("Building engine")
        return True

    def nptype(trt_type):
        return trt_type.value

    classes = (
        *(ILogger, IProgressMonitor, INetworkDefinition, ParserError, OnnxParser, IOptimizationProfile),
        *(IBuilderConfig, Builder, creation_flag, builder_flag, memory_pool, DataType, nptype),
        *runtime_classes(machine),
    )
    return module_of(
        "tensorrt",
        __version__=machine.version,
        ExecutionContextAllocationStrategy=AllocationStrategy,
        **{each.__name__: each for each in classes},
    )
