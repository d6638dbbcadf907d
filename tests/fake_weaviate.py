"""A fake Weaviate server on the loopback address, for the real client.

It follows Weaviate's docs and the client's protocol files, and rejects any request that it does not model.
"""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import UUID

import grpc
import numpy as np
from weaviate.proto import v1 as proto

DEFAULT_LIMIT, MAX_RESULTS = 10, 10_000
HNSW_CONFIG = {
    "cleanupIntervalSeconds": 300,
    "distance": "cosine",
    "dynamicEfFactor": 8,
    "dynamicEfMax": 500,
    "dynamicEfMin": 100,
    "ef": -1,
    "efConstruction": 128,
    "flatSearchCutoff": 40_000,
    "maxConnections": 32,
    "skip": False,
    "vectorCacheMaxObjects": 10**12,
}
Filters = proto.base_pb2.Filters


class RequestRejected(Exception):
    pass


def require_condition(condition, message):
    if not condition:
        raise RequestRejected(message)


def validate_fields(message, *supported_names):
    names = {field.name for field, _ in message.ListFields() if not field.name.startswith("uses_")}
    require_condition(
        names <= set(supported_names), f"the fake does not support {names - set(supported_names)}"
    )


class FakeCollection:
    def __init__(self, schema):
        require_condition(re.fullmatch(r"[A-Z][_0-9A-Za-z]*", schema["class"]), "not a valid class name")
        self.schema, self.objects, self.width = schema, {}, None
        self.properties = {
            schema_property["name"]: schema_property for schema_property in schema.get("properties", [])
        }
        for schema_property in self.properties.values():
            require_condition(
                schema_property["dataType"] == ["text"], "the fake supports only text properties"
            )
            require_condition(
                schema_property["name"] not in ("id", "_id", "_additional"), "a reserved property name"
            )
        for vector in schema.get("vectorConfig", {}).values():
            require_condition(list(vector["vectorizer"]) == ["none"], "no module is enabled")
            vector.setdefault("vectorIndexType", "hnsw")
            vector["vectorIndexConfig"] = HNSW_CONFIG | vector.get("vectorIndexConfig", {})
            require_condition(
                vector["vectorIndexConfig"]["distance"] == "cosine", "the fake supports only cosine distance"
            )

    def put_object(self, payload):
        validate_fields(payload, "collection", "uuid", "properties", "vectors")
        validate_fields(payload.properties, "non_ref_properties")
        properties, vector = dict(payload.properties.non_ref_properties), None
        for name, value in properties.items():
            require_condition(name in self.properties and isinstance(value, str), f"no text property {name}")
        for named_vector in payload.vectors:
            require_condition(
                named_vector.name in self.schema["vectorConfig"], f"no named vector {named_vector.name}"
            )
            vector = np.frombuffer(named_vector.vector_bytes, "<f4")
            self.width = self.width or len(vector)
            require_condition(len(vector) == self.width, "new node has a vector with another length")
        self.objects[str(UUID(payload.uuid))] = properties, vector

    def match_filters(self, filters):
        if filters.operator == Filters.OPERATOR_AND:
            return set.intersection(*map(self.match_filters, filters.filters))
        name = filters.target.property
        if (name, filters.operator) == ("_id", Filters.OPERATOR_CONTAINS_ANY):
            return set(filters.value_text_array.values) & self.objects.keys()
        require_condition(
            filters.operator == Filters.OPERATOR_EQUAL and filters.value_text, "an unknown filter"
        )
        require_condition(
            self.properties.get(name, {}).get("indexFilterable"), f"{name} has no inverted index"
        )
        require_condition(
            self.properties[name].get("tokenization") == "field", "the fake matches whole fields only"
        )
        return {
            id_
            for id_, (stored_properties, _) in self.objects.items()
            if stored_properties.get(name) == filters.value_text
        }

    def search_objects(self, request):
        validate_fields(
            request, "collection", "limit", "after", "filters", "near_vector", "properties", "metadata"
        )
        validate_fields(request.metadata, "uuid")
        has_filters, has_near_vector = request.HasField("filters"), request.HasField("near_vector")
        require_condition(
            not (request.after and (has_filters or has_near_vector)),
            "a cursor cannot have a filter or a vector",
        )
        require_condition(request.limit <= MAX_RESULTS, "query maximum results exceeded")
        ids = sorted(self.match_filters(request.filters) if has_filters else self.objects)
        ids = [id_ for id_ in ids if id_ > request.after]
        if has_near_vector:
            validate_fields(request.near_vector, "vectors", "targets")
            [target], [payload] = request.near_vector.targets.target_vectors, request.near_vector.vectors
            require_condition(target in self.schema["vectorConfig"], f"no named vector {target}")
            query = np.frombuffer(payload.vector_bytes, "<f4")
            require_condition(self.width in (None, len(query)), "vector lengths don't match")
            vectors = {id_: vector for id_ in ids if (vector := self.objects[id_][1]) is not None}
            ids = sorted(vectors, key=lambda id_: -query @ vectors[id_] / np.linalg.norm(vectors[id_]))
        reply, requested_names = proto.search_get_pb2.SearchReply(), request.properties.non_ref_properties
        require_condition(set(requested_names) <= self.properties.keys(), "no such property")
        for id_ in ids[: request.limit or DEFAULT_LIMIT]:
            result = reply.results.add()
            result.metadata.id_as_bytes = UUID(id_).bytes
            for name in requested_names:
                value, stored_properties = result.properties.non_ref_props.fields[name], self.objects[id_][0]
                setattr(
                    value,
                    *(
                        ("text_value", stored_properties[name])
                        if name in stored_properties
                        else ("null_value", 0)
                    ),
                )
        return reply


class FakeWeaviate:
    """`refuse` maps an object's properties to a batch error or None. `writes` counts the objects written."""

    def __init__(self, key=None):
        self.key, self.collections, self.write_count, self.get_batch_error = (
            key,
            {},
            0,
            lambda properties: None,
        )
        self.should_fail_deletes = False
        self.max_object_count = self.max_collection_count = float("inf")
        self.error_statuses = {}  # the gRPC status with which each request type fails
        self._rest = ThreadingHTTPServer(("127.0.0.1", 0), self._create_handler())
        self._grpc = grpc.server(ThreadPoolExecutor(2), self._create_services())
        self.url = f"http://127.0.0.1:{self._rest.server_port}"
        self.grpc_port = self._grpc.add_insecure_port("127.0.0.1:0")

    def __enter__(self):
        threading.Thread(target=self._rest.serve_forever, args=(0.01,), daemon=True).start()
        self._grpc.start()
        return self

    def __exit__(self, *_):
        self.stop_grpc()
        self._rest.shutdown()
        self._rest.server_close()

    def stop_grpc(self):
        self._grpc.stop(None).wait()

    def _is_authorized(self, authorization):
        return authorization == f"Bearer {self.key}" if self.key else not authorization

    def _route_request(self, method, path, body):
        name = path.removeprefix("/v1/schema/")
        if (method, path) == ("GET", "/v1/meta"):
            return 200, {"hostname": self.url, "version": "1.40.3", "modules": {}}
        if (method, path) == ("GET", "/v1/.well-known/live"):
            return 200, {}
        if (method, path) == ("POST", "/v1/schema"):
            require_condition(body["class"] not in self.collections, "class name already exists")
            if len(self.collections) >= self.max_collection_count:
                return 429, {"errorCode": "USAGE_LIMIT_EXCEEDED", "limit": "collections"}
            self.collections[body["class"]] = FakeCollection(body)
            return 200, body
        if method == "PATCH" and path.startswith("/v1/objects/"):
            collection_name, object_id = path.split("/")[3:]
            if stored := self._get_collection(collection_name).objects.get(object_id):
                stored[0].update(body["properties"])
                self.write_count += 1
                return 200, {}
        if method == "GET" and name in self.collections:
            return 200, self.collections[name].schema
        if method == "DELETE" and name != path:
            self.collections.pop(name, None)
            return 200, {}
        return 404, {}

    def _create_handler(self):
        fake = self

        class RestHandler(BaseHTTPRequestHandler):
            def handle_request(self):
                body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
                try:
                    is_authorized = fake._is_authorized(self.headers.get("authorization"))
                    status, content = (
                        fake._route_request(self.command, self.path, body) if is_authorized else (401, {})
                    )
                except RequestRejected as error:
                    status, content = 422, {"error": [{"message": str(error)}]}
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(content).encode())

            do_GET = do_POST = do_PATCH = do_DELETE = handle_request

            def log_message(self, *_):
                pass

        return RestHandler

    def _get_collection(self, name):
        require_condition(name in self.collections, f"could not find class {name} in schema")
        return self.collections[name]

    def _put_objects(self, request):
        validate_fields(request, "objects")
        reply = proto.batch_pb2.BatchObjectsReply()
        object_count = sum(len(collection.objects) for collection in self.collections.values())
        for index, payload in enumerate(request.objects):
            try:
                require_condition(  # the server counts an upsert as a new object
                    object_count + len(request.objects) <= self.max_object_count,
                    f"objects count limit of {self.max_object_count} reached for this instance.",
                )
                require_condition(
                    not (error := self.get_batch_error(dict(payload.properties.non_ref_properties))), error
                )
                self._get_collection(payload.collection).put_object(payload)
                self.write_count += 1
            except RequestRejected as rejection:
                reply.errors.add(index=index, error=str(rejection))
        return reply

    def _delete_objects(self, request):
        validate_fields(request, "collection", "filters")
        collection = self._get_collection(request.collection)
        ids = list(collection.match_filters(request.filters))[:MAX_RESULTS]
        if self.should_fail_deletes:
            return proto.batch_delete_pb2.BatchDeleteReply(matches=len(ids), failed=len(ids))
        for id_ in ids:
            del collection.objects[id_]
        return proto.batch_delete_pb2.BatchDeleteReply(matches=len(ids), successful=len(ids))

    def _create_services(self):
        def create_method_handler(handler, request_type, requires_key=True):
            def handle_call(request, context):
                if requires_key and not self._is_authorized(
                    dict(context.invocation_metadata()).get("authorization")
                ):
                    context.abort(grpc.StatusCode.UNAUTHENTICATED, "extract auth: unauthorized")
                if status := self.error_statuses.get(request_type):
                    context.abort(status, "rejected by policy")
                try:
                    return handler(request)
                except RequestRejected as error:
                    context.abort(grpc.StatusCode.UNKNOWN, str(error))

            return grpc.unary_unary_rpc_method_handler(
                handle_call, request_type.FromString, lambda reply: reply.SerializeToString()
            )

        health = proto.health_weaviate_pb2
        serving = health.WeaviateHealthCheckResponse(status="SERVING")
        routes = {
            "Search": create_method_handler(
                lambda request: self._get_collection(request.collection).search_objects(request),
                proto.search_get_pb2.SearchRequest,
            ),
            "BatchObjects": create_method_handler(self._put_objects, proto.batch_pb2.BatchObjectsRequest),
            "BatchDelete": create_method_handler(
                self._delete_objects, proto.batch_delete_pb2.BatchDeleteRequest
            ),
        }
        check = {
            "Check": create_method_handler(
                lambda _: serving, health.WeaviateHealthCheckRequest, requires_key=False
            )
        }
        return [
            grpc.method_handlers_generic_handler("weaviate.v1.Weaviate", routes),
            grpc.method_handlers_generic_handler("grpc.health.v1.Health", check),
        ]
