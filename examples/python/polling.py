"""Polls a job until it is done. Running out of time would raise relance.GaveUp."""

import httpx
from stand_in import api

import relance

polling = relance.Policy(until=lambda state: state == "done", deadline=60, delay=0.1)


@polling
def job_state(url: str) -> str:
    return httpx.get(url).raise_for_status().text


with api("202:times=2:body=pending,200:body=done") as url:
    print(f"{job_state(url)} after {polling.stats().retries + 1} polls")
