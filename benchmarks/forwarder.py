"""The usual first gateway: FastAPI and one shared httpx client, storing nothing."""

import os

import httpx
from fastapi import FastAPI, Request

app = FastAPI()
client = httpx.AsyncClient(timeout=30)


@app.post("/v1/agent/chat")
async def chat(request: Request):
    response = await client.post(os.environ["AGENT_URL"], json=await request.json())
    return {"answer": response.json()["reply_text"]}
