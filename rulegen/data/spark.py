"""Recognising a Spark DataFrame, without importing Spark or Arrow."""

import sys
from typing import Any


def is_spark_frame(data: Any) -> bool:
    spark = sys.modules.get("pyspark.sql")
    return spark is not None and isinstance(data, spark.DataFrame)
