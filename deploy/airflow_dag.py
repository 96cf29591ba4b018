"""Updates word vectors every night, on an Airflow 3 worker that has w2v on its path."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    "w2v_update",
    schedule="0 3 * * *",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,  # one update takes in all that the missed ones would have
    max_active_runs=1,
) as dag:
    BashOperator(
        task_id="update",
        bash_command="w2v update s3://BUCKET/corpus -o s3://BUCKET/vectors",
        retries=2,
        retry_delay=timedelta(minutes=10),
    )
