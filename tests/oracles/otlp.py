"""Decodes an export with OpenTelemetry's own classes, and prints each series as `name{values} total`."""

import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE

(resource,) = json_format.Parse(sys.argv[1], ExportMetricsServiceRequest()).resource_metrics
assert {pair.key: pair.value.string_value for pair in resource.resource.attributes}["service.name"] == "pairls"
for metric in resource.scope_metrics[0].metrics:
    data = getattr(metric, metric.WhichOneof("data"))
    assert data.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
    for point in data.data_points:
        assert 0 < point.start_time_unix_nano <= point.time_unix_nano
        if metric.HasField("histogram"):
            assert len(point.bucket_counts) == len(point.explicit_bounds) + 1
            assert sum(point.bucket_counts) == point.count
        values = ",".join(pair.value.string_value for pair in point.attributes)
        print(f"{metric.name}{{{values}}} {point.count if metric.HasField('histogram') else point.as_double:g}")
