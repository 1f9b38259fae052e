"""A tab without a browser. It speaks Streamlit's protocol, so a visit costs only what the server spends."""

from typing import Any
from urllib.request import ProxyHandler, build_opener

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection


class BareTab:
    def __init__(self, socket: ClientConnection, url: str, project: str) -> None:
        self._socket, self._url, self._project = socket, url, project
        self._session = ""
        self._widgets: dict[str, Any] = {}  # by label

    def show(self, page: str, numbers: dict[str, float] | None = None) -> None:
        """Run a page to its end, with these number inputs set."""
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = page, f"project={self._project}"
        for label, value in (numbers or {}).items():
            message.rerun_script.widget_states.widgets.add(id=self._widgets[label].id, double_value=value)
        self._socket.send(message.SerializeToString())
        while self._until("script_finished").script_finished != ForwardMsg.FINISHED_SUCCESSFULLY:
            continue

    def download(self, label: str) -> bytes:
        message = BackMsg()
        request = message.backend_operation_request
        request.request_id, request.session_id = label, self._session
        request.deferred_file.file_id = self._widgets[label].deferred_file_id
        self._socket.send(message.SerializeToString())
        answer = self._until("backend_operation_response").backend_operation_response
        if answer.error_msg:
            raise RuntimeError(answer.error_msg)
        with build_opener(ProxyHandler({})).open(self._url + answer.deferred_file.url) as response:
            return response.read()

    def _until(self, kind: str) -> ForwardMsg:
        while True:
            message = ForwardMsg.FromString(self._socket.recv(timeout=300, decode=False))
            element = message.delta.new_element
            if message.HasField("new_session"):
                self._session = message.new_session.initialize.session_id
            elif element.HasField("exception"):
                raise RuntimeError(element.exception.message)
            elif (name := element.WhichOneof("type")) in ("number_input", "download_button"):
                self._widgets[getattr(element, name).label] = getattr(element, name)
            if message.WhichOneof("type") == kind:
                return message
