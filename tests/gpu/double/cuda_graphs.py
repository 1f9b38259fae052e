"""The CUDA Graph calls of `cuda.bindings.driver`. Each returns a tuple that starts with a status."""

from enum import IntEnum

from tests.gpu.double.pycuda import module_of


class CUresult(IntEnum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_OUT_OF_MEMORY = 2
    CUDA_ERROR_ILLEGAL_ADDRESS = 700
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901


class CUstreamCaptureMode(IntEnum):
    CU_STREAM_CAPTURE_MODE_GLOBAL = 0
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1


class Graph:
    def __init__(self, work):
        self.work = work


def cuda_driver(machine):
    success = CUresult.CUDA_SUCCESS
    graphs = set()  # a handle that is dropped without being destroyed is a leak, so these are held

    def make(work):
        graph = Graph(work)
        graphs.add(graph)
        machine.alive.add(graph)
        return graph

    def destroy(graph):
        machine.require(graph in graphs, "a graph destroyed twice")
        graphs.remove(graph)
        machine.alive.discard(graph)
        return (success,)

    def cuStreamBeginCapture(hStream, mode):
        machine.enter("cuStreamBeginCapture")
        local = mode is CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        machine.require(local, "a capture in global mode")
        machine.not_capturing("beginning a capture")
        machine.lane_of(hStream).captured = []
        return (success,)

    def cuStreamEndCapture(hStream):
        planned = machine.enter("cuStreamEndCapture")
        lane = machine.lane_of(hStream)
        work, lane.captured = lane.captured, None
        machine.require(work is not None, "ending a capture that never began")
        return (CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None) if planned else (success, make(work))

    def cuGraphInstantiate(hGraph, flags):
        planned = machine.enter("cuGraphInstantiate")
        machine.require(hGraph in graphs and hGraph.work, "instantiating an empty or destroyed graph")
        return (CUresult.CUDA_ERROR_OUT_OF_MEMORY, None) if planned else (success, make(hGraph.work))

    def cuGraphLaunch(hGraphExec, hStream):
        machine.enter("cuGraphLaunch")
        machine.require(hGraphExec in graphs, "launching a destroyed graph")
        if machine.faulted:
            return (CUresult.CUDA_ERROR_ILLEGAL_ADDRESS,)
        for work in hGraphExec.work:
            work.check_replay()
            machine.enqueue(machine.lane_of(hStream), work)
        return (success,)

    def cuGraphDestroy(hGraph):
        machine.enter("cuGraphDestroy")
        return destroy(hGraph)

    def cuGraphExecDestroy(hGraphExec):
        machine.enter("cuGraphExecDestroy")
        return destroy(hGraphExec)

    calls = (
        *(cuStreamBeginCapture, cuStreamEndCapture, cuGraphInstantiate),
        *(cuGraphLaunch, cuGraphDestroy, cuGraphExecDestroy),
    )
    return module_of(
        "cuda.bindings.driver",
        CUresult=CUresult,
        CUstreamCaptureMode=CUstreamCaptureMode,
        **{call.__name__: call for call in calls},
    )
