"""Running a script of `jobs/` on a cluster, through Ray's Jobs API."""

import asyncio
import logging
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from uuid import uuid4

import aiohttp
from ray.exceptions import RayError
from ray.job_submission import JobStatus, JobSubmissionClient

from dist_kbp.errors import InputError, KbpError
from dist_kbp.extract.choices import model_slots
from dist_kbp.pipeline.cluster import environment
from dist_kbp.pipeline.model_files import read_model, write_model

_FAILURES = (OSError, RuntimeError, ValueError, RayError, aiohttp.ClientError)


def submit(script: Path, arguments: Sequence[str], *, address: str, model: Path | None, log: TextIO) -> int:
    """Run the script on the cluster's head, and copy its output to `log`. Gives its exit status.

    `model` is a folder on this machine, which goes with the job as its `--model`. An interrupt stops the job.
    """
    address = address if "://" in address else f"http://{address}"
    if not address.startswith(("http://", "https://")):
        raise InputError(f"{address} is not a Jobs API. Give the dashboard's address, such as http://127.0.0.1:8265.")
    for name in ("ray", "ray.dashboard.modules.dashboard_sdk", "ray.dashboard.modules.job.sdk"):
        logging.getLogger(name).setLevel(logging.ERROR)
    job = f"dist-kbp-{uuid4().hex[:16]}"  # Known beforehand, so that an interrupt during the request can stop it too.
    with tempfile.TemporaryDirectory() as upload:
        shutil.copy(script, upload)
        if model:
            model_slots(model)
            write_model(read_model(model), Path(upload, "model"))
        command = shlex.join(["python", script.name, *arguments, *(["--model", "model"] if model else [])])
        try:
            with environment({"RAY_API_SERVER_ADDRESS": address}):  # Ray prefers the environment to its argument.
                client = JobSubmissionClient(address)
            with _stopped_by_interrupt(client, job):
                client.submit_job(entrypoint=command, submission_id=job, runtime_env={"working_dir": upload})
        except _FAILURES as error:
            remedy = "Check --address and the cluster's token; `ray dashboard cluster.yaml` opens a tunnel to it."
            raise InputError(f"Cannot submit to {address}: {str(error).rstrip('.')}. {remedy}") from error
    try:
        with _stopped_by_interrupt(client, job):
            print(f"Submitted {job}", file=log, flush=True)
            asyncio.run(_copy_log(client, job, log))
            while not (details := client.get_job_info(job)).status.is_terminal():
                time.sleep(1)
    except _FAILURES as error:
        remedy = f"The job goes on; `dist-kbp status` or `ray job logs --follow {job}` shows how far it is."
        raise KbpError(f"Lost the connection to {address} ({error}). {remedy}") from error
    if details.status == JobStatus.SUCCEEDED:
        return 0
    if not (code := details.driver_exit_code):
        raise KbpError(f"The job ended as {details.status}: {details.message} Submit it again to go on from there.")
    return code if code > 0 else 128 - code  # As a shell reports a signal.


@contextmanager
def _stopped_by_interrupt(client: JobSubmissionClient, job: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        try:
            client.stop_job(job)
        except _FAILURES as error:
            raise KbpError(f"Cannot stop the job ({error}). If it has started, run: ray job stop {job}") from error
        raise


async def _copy_log(client: JobSubmissionClient, job: str, log: TextIO) -> None:
    async for text in client.tail_job_logs(job):
        print(text, end="", file=log, flush=True)
