"""What the app's tests of teaching share: an orchard, and ways to paint it and to wait for a job."""

import base64
import time

import cv2
import numpy as np
from orchards import orchard

PLOT = orchard(11, 384)
WHOLE = [[0, 0], [384, 384]]
BARE = np.argwhere(cv2.distanceTransform((~PLOT.mask).view(np.uint8), cv2.DIST_L2, 3) > 7)[:, ::-1]


def paint(client, kind, places, radius=6):
    for point in places:
        client.act("brush", kind=kind, points=[np.asarray(point, float).tolist()], radius=radius)


def overlay(client, layer="mask"):
    found = client.ask("overlay", corners=WHOLE, layer=layer)
    if not found["png"]:
        return found["status"], None
    alpha = cv2.imdecode(np.frombuffer(base64.b64decode(found["png"]), np.uint8), cv2.IMREAD_UNCHANGED)[..., 3]
    assert found["corners"] == WHOLE
    return found["status"], cv2.resize(alpha, (384, 384), interpolation=cv2.INTER_NEAREST)


def finished(client, kind):
    client.ask("start-job", kind=kind, effort="low")
    while (job := client.get("api/job").json())["status"] == "working":
        time.sleep(0.1)
    return job


def take(client, kind):
    assert finished(client, kind)["status"] == "done"
    return client.act("take-job")
