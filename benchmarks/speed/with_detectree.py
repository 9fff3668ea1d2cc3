"""Run by another environment's Python: python with_detectree.py TRAIN TEST OUT. detectree takes RGB, and 0 or 1."""

import json
import sys
import time
from pathlib import Path

import dask
import detectree
import rasterio


def write_copy(path: Path, folder: Path, convert) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path) as source:
        values, profile = convert(source.read()), source.profile
    with rasterio.open(folder / path.name, "w", **profile | {"count": len(values), "dtype": "uint8"}) as copy:
        copy.write(values)
    return str(folder / path.name)


train, test, out = map(Path, sys.argv[1:])
taught, images = (
    [write_copy(path, out / part.name, lambda bands: bands[:3]) for path in sorted((part / "images").glob("*.tif"))]
    for part in (train, test)
)
labels = [
    write_copy(train / "labels" / Path(path).name, out / "labels", lambda mask: (mask > 0).astype("uint8"))
    for path in taught
]
dask.config.set(scheduler="synchronous")
pixels = 0
began = time.process_time()
trained = detectree.ClassifierTrainer().train_classifier(img_filepaths=taught, response_img_filepaths=labels)
classifier = detectree.Classifier(clf=trained)
middle = time.process_time()
for path in images:
    mask = classifier.predict_img(path) > 0
    write_copy(test / "labels" / Path(path).name, out, lambda _, mask=mask: mask[None].astype("uint8"))
    pixels += mask.size
print(
    json.dumps({"teach_cpu_s": middle - began, "megapixels_per_cpu_s": pixels / 1e6 / (time.process_time() - middle)})
)
