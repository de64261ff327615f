"""Puts a real model where a script was: JOBS_MODEL at the Chat Completions address JOBS_URL, with JOBS_KEY."""

import os

import httpx

from tests.support.model import Turn

IS_REAL = "JOBS_URL" in os.environ
TIMEOUT = 900 if IS_REAL else 60  # seconds for one job
_MOST_REQUESTS = 60


def relayed(request):
    response = httpx.post(
        f"{os.environ['JOBS_URL']}/chat/completions",
        json={**request, "model": os.environ["JOBS_MODEL"]},
        headers={"Authorization": f"Bearer {os.environ.get('JOBS_KEY', 'none')}"},
        timeout=TIMEOUT,
    )
    return Turn(raw=response.content, status=response.status_code)


def or_real(*turns):
    return [relayed] * _MOST_REQUESTS if IS_REAL else list(turns)
