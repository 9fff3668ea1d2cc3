"""Run by another environment's Python: python with_detectree.py TRAIN TEST OUT. detectree takes RGB, and 0 or 1."""

import json
import sys
import time
from pathlib import Path

import dask
import detectree
import rasterio


def copied(path: Path, folder: Path, convert) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path) as source:
        values, profile = convert(source.read()), source.profile
    with rasterio.open(folder / path.name, "w", **profile | {"count": len(values), "dtype": "uint8"}) as copy:
        copy.write(values)
    return str(folder / path.name)


train, test, out = map(Path, sys.argv[1:])
taught, images = (
    [copied(path, out / part.name, lambda bands: bands[:3]) for path in sorted((part / "images").glob("*.tif"))]
    for part in (train, test)
)
labels = [
    copied(train / "labels" / Path(path).name, out / "labels", lambda mask: (mask > 0).astype("uint8"))
    for path in taught
]
dask.config.set(scheduler="synchronous")
began, pixels = time.process_time(), 0
trained = detectree.ClassifierTrainer().train_classifier(img_filepaths=taught, response_img_filepaths=labels)
classifier, middle = detectree.Classifier(clf=trained), time.process_time()
for path in images:
    mask = classifier.predict_img(path) > 0
    copied(test / "labels" / Path(path).name, out, lambda _, mask=mask: mask[None].astype("uint8"))
    pixels += mask.size
print(
    json.dumps({"teach_cpu_s": middle - began, "megapixels_per_cpu_s": pixels / 1e6 / (time.process_time() - middle)})
)
