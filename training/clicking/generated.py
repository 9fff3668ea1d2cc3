"""Generated objects on real ground: crowns, houses, pasted shapes and fields. Their outlines are exact."""

import cv2
import numpy as np
from numpy.random import Generator

from clicking.photos import Photo, photo_of

SIDE = 256
_ROOFS = (62, 62, 66), (80, 80, 84), (110, 110, 112), (150, 88, 68), (110, 78, 66), (175, 172, 168), (215, 215, 215)
_Y, _X = np.indices((SIDE, SIDE), np.float32)


def _noise(random: Generator, grain: float) -> np.ndarray:
    """Smooth noise with a spread of about 1, whose bumps are `grain` pixels across."""
    cells = int(SIDE / grain) + 2
    return cv2.resize(random.standard_normal((cells, cells), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _texture(random: Generator, photos: list[np.ndarray], side: int = SIDE) -> np.ndarray:
    """A piece of one of the photos, of up to `side` pixels, turned and mirrored to fill the scene."""
    rgb = photos[random.integers(len(photos))]
    top, left = (random.integers(max(length - side, 0) + 1) for length in rgb.shape[:2])
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), random.uniform(0.9, 1.6))
    piece = rgb[top : top + side, left : left + side]
    return cv2.warpAffine(piece, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT).astype(np.float32)


def _blob(random: Generator, centre: np.ndarray, radius: float, roughness: float) -> np.ndarray:
    """The (N, 2) corners of a lobed and somewhat stretched disc."""
    angles, waves = np.linspace(0, 2 * np.pi, 72, endpoint=False), np.arange(2, 14)[:, None]
    heights = random.normal(0, roughness, waves.shape) / waves ** random.uniform(0.7, 1.4)
    radii = radius * np.exp((heights * np.cos(waves * angles + random.uniform(0, 7, waves.shape))).sum(axis=0))
    return centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _filled(*polygons: np.ndarray) -> np.ndarray:
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for corners in polygons:
        cv2.fillPoly(mask, [np.rint(corners * 8).astype(np.int32)], 1, shift=3)
    return mask


def _paste(rgb: np.ndarray, paint: np.ndarray, mask: np.ndarray, softness: float) -> np.ndarray:
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), softness)
    return cv2.blendLinear(paint.astype(np.float32), rgb, alpha, 1 - alpha)


def _finished(rgb: np.ndarray, numbers: np.ndarray) -> Photo:
    return photo_of(np.clip(rgb, 0, 255).astype(np.uint8), numbers, 9, 0.5)


def _shadows(heights: np.ndarray, sun: np.ndarray, slope: float) -> np.ndarray:
    """From 0 in the light to 1 in the shade, for a sun in the direction `sun` whose rays fall by `slope`."""
    ceiling = np.zeros_like(heights)
    for distance in (2, 4, 6, 9, 12, 15, 19, 23, 28, 34):
        shifted = cv2.warpAffine(heights, np.column_stack([np.eye(2), np.rint(-distance * sun)]), (SIDE, SIDE))
        ceiling = np.maximum(ceiling, shifted - distance * slope)
    return cv2.GaussianBlur(np.clip((ceiling - heights) / 3, 0, 1), (0, 0), 0.8)


def crowns(random: Generator, grounds: list[np.ndarray], foliage: list[np.ndarray]) -> Photo:
    """Return lumpy, sunlit crowns that stand alone, in groups and in woods. Some that touch count as one object."""
    heights, numbers = np.zeros((SIDE, SIDE), np.float32), np.zeros((SIDE, SIDE), np.int32)
    usual, placed, grouping = random.uniform(10, 20), [], random.uniform(0.4, 0.95)
    lumps = np.abs(_noise(random, random.uniform(4, 8))) * random.uniform(0.8, 2.2) + _noise(random, 11)
    lumps += np.abs(_noise(random, random.uniform(10, 18))) * random.uniform(0, 4)
    for _ in range(int(random.uniform(0.2, 1.6) * (SIDE / usual) ** 2 / 4)):
        radius, centre, number = usual * np.exp(random.normal(0, 0.35)), random.uniform(0, SIDE, 2), len(placed) + 1
        if placed and random.random() < grouping:
            x, y, other, its_number = placed[random.integers(len(placed))]
            angle, reach = random.uniform(0, 2 * np.pi), random.uniform(0.6, 1.05)
            centre = (x, y) + reach * (radius + other) * np.array([np.cos(angle), np.sin(angle)])
            number = its_number if reach < 0.7 else number
        if any(np.hypot(centre[0] - x, centre[1] - y) < 0.59 * (radius + other) for x, y, other, _ in placed):
            continue
        mask = _filled(_blob(random, centre, radius, random.uniform(0.08, 0.22)))
        depth = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3) / radius, 1)
        dome = mask * radius * (random.uniform(0.5, 1.1) + random.uniform(0.5, 0.9) * np.sqrt(depth * (2 - depth)))
        numbers[dome > heights] = number
        heights = np.maximum(heights, dome)
        placed.append((*centre, radius, number))
    canopy = (numbers > 0) & (cv2.blur((numbers > 0).astype(np.float32), (5, 5)) + 0.2 * _noise(random, 2.5) > 0.55)
    heights = (heights + lumps) * canopy
    angle = random.uniform(0, 2 * np.pi)
    sun = np.array([np.cos(angle), np.sin(angle)])
    down, right = np.gradient(cv2.GaussianBlur(heights, (0, 0), 0.7))
    light = 1 + random.uniform(0.08, 0.35) * np.tanh(-0.8 * (right * sun[0] + down * sun[1]))
    light += random.uniform(0.01, 0.045) * (lumps - lumps.mean()) + random.uniform(0.01, 0.08) * _noise(random, 1.7)
    leaves = _texture(random, foliage)
    detail = (leaves + 20) / (cv2.GaussianBlur(leaves, (0, 0), 3) + 20)
    tints = random.normal(0, 0.11, (len(placed) + 1, 1)) + random.normal(0, 0.045, (len(placed) + 1, 3))
    colours = np.array([82, 98, 66]) * np.exp(random.normal(0, 0.15) + random.normal(0, 0.06, 3))
    colours = colours * np.exp(tints * random.uniform(0.3, 1.5))
    paint = colours[numbers] * detail ** random.uniform(0.3, 1.1) * light[..., None]
    rgb = _paste(_texture(random, grounds), paint, canopy, 0.7)
    shade = _shadows(heights, sun, random.uniform(0.7, 2.2)) * np.where(canopy, random.uniform(0.5, 1), 1)
    rgb = rgb * (1 - random.uniform(0.25, 0.7) * shade[..., None] * (1.05, 1, 0.8))
    haze = random.uniform(0, 0.35)
    return _finished(rgb * (1 - haze) + haze * random.normal(125, 8, 3), numbers)


def _surface(random: Generator, grounds: list[np.ndarray]) -> np.ndarray:
    """A real texture, or an even one as of water or a crop, perhaps with furrows."""
    rgb = _texture(random, grounds, int(random.choice([12, 24, 48])))
    mean = np.array(cv2.mean(rgb)[:3], np.float32)
    colour = mean if random.random() < 0.75 else mean * random.uniform(0.4, 1.5, 3).astype(np.float32)
    angle = random.uniform(0, np.pi)
    furrows = np.sin((_X * float(np.cos(angle)) + _Y * float(np.sin(angle))) * random.uniform(0.6, 2.5))
    grain = random.uniform(0, 0.035) * _noise(random, random.uniform(10, 60))
    grain += random.uniform(0, 0.04) * _noise(random, 1.5) + float(random.choice([0, 0, 0.03, 0.07])) * furrows
    return (colour + (rgb - mean) * float(random.choice([0, 0.15, 0.4, 0.8]))) * (1 + grain[..., None])


def _shape(random: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    """The mask of a blob, a polygon, or a block of up to three rectangles."""
    kind = random.integers(3)
    if kind == 0:
        polygons = [_blob(random, np.zeros(2), radius, random.uniform(0, 0.45))]
    elif kind == 1:
        polygons = [_blob(random, np.zeros(2), radius, 0.3)[:: random.choice([12, 15, 18, 24])]]
    else:
        square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        halves = random.uniform(0.35, 1, (random.integers(1, 4), 2))
        polygons = [radius * half * (square + random.uniform(-0.8, 0.8, 2)) for half in halves]
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), 1)[:, :2] * np.exp(random.normal(0, 0.25, 2))
    return _filled(*(corners @ turn.T + centre for corners in polygons))


def pasted_shapes(random: Generator, grounds: list[np.ndarray]) -> Photo:
    """Return shapes of any kind and surface, on a photo or on plain ground. Some cast a shadow or have a rim."""
    rgb = _texture(random, grounds) if random.random() < 0.75 else _surface(random, grounds)
    numbers, surface, alike = np.zeros((SIDE, SIDE), np.int32), _surface(random, grounds), random.random() < 0.3
    shadow = np.column_stack([np.eye(2), random.normal(0, 3, 2)])
    for number in range(1, random.integers(4, 13)):
        mask = _shape(random, random.uniform(20, SIDE - 20, 2), 24 * np.exp(random.normal(0, 0.5)))
        if random.random() < 0.3:
            rgb = _paste(rgb, rgb * 0.55, cv2.warpAffine(mask, shadow, (SIDE, SIDE)), 0.8)
        elif random.random() < 0.2:
            rgb = _paste(rgb, _surface(random, grounds), cv2.dilate(mask, np.ones((5, 5), np.uint8)), 1)
        surface = surface * random.uniform(0.85, 1.15) if alike else _surface(random, grounds)
        rgb = _paste(rgb, surface, mask, random.uniform(0.4, 1.2))
        numbers[mask > 0] = number
    return _finished(rgb, numbers)


def houses(random: Generator, grounds: list[np.ndarray]) -> Photo:
    """Return hipped, gabled and flat roofs of up to three wings, with their shadows, beside drives and terraces."""
    rgb, numbers = _texture(random, grounds), np.zeros((SIDE, SIDE), np.int32)
    heights, paint = np.zeros((SIDE, SIDE), np.float32), np.zeros((SIDE, SIDE, 3), np.float32)
    tilt, angle = random.uniform(0, 2 * np.pi, 2)
    for number in range(1, random.integers(8, 22)):
        centre, radius = random.uniform(15, SIDE - 15, 2), 20 * np.exp(random.normal(0, 0.35))
        turn = tilt + number * np.pi / 2 + random.normal(0, 0.1)
        cos, sin, x, y = float(np.cos(turn)), float(np.sin(turn)), _X - float(centre[0]), _Y - float(centre[1])
        along, across = x * cos + y * sin, y * cos - x * sin
        wings, steep_ends = [], float(random.choice([1, 30]))
        for wing in range(random.integers(2, 5)):
            length, width = (radius * random.uniform([0.8, 0.45], [1.3, 0.8]) * (0.7 if wing else 1)).tolist()
            u, v = (radius * random.uniform(-0.8, 0.8, 2) * (wing > 0)).tolist()
            a, b = (across, along) if wing % 2 else (along, across)
            wings.append(np.minimum(steep_ends * (length - np.abs(a - u)), width - np.abs(b - v)))
        terrace, roof = wings[-1] > -3, np.max(wings[:-1], axis=0)
        mask = roof > 0
        if numbers[roof > -random.uniform(0, 3)].any():
            continue
        if random.random() < 0.6:
            rgb = _paste(
                rgb, np.broadcast_to(random.uniform(90, 200) + random.normal(0, 7, 3), rgb.shape), terrace, 0.7
            )
        down, right = np.clip(np.gradient(roof), -1, 1)
        light = 1 - random.choice([0, 0.1, 0.2, 0.3]) * (right * np.cos(angle) + down * np.sin(angle))
        light *= 1 + random.choice([0, 0, 0.4]) * (np.abs(roof - 0.6) < 0.6) + 0.02 * _noise(random, 3)
        for _ in range(random.integers(4)):  # chimneys, windows and panels
            col, row = (centre + random.normal(0, radius / 3, 2)).astype(int)
            light[row : row + random.integers(2, 7), col : col + random.integers(2, 7)] *= random.uniform(0.5, 1.7)
        colour = np.array(_ROOFS[random.integers(len(_ROOFS))]) * np.exp(
            random.normal(0, 0.15) + random.normal(0, 0.03, 3)
        )
        paint[mask], heights[mask], numbers[mask] = colour * light[mask, None], random.uniform(6, 16), number
    shade = _shadows(heights, np.array([np.cos(angle), np.sin(angle)]), random.uniform(0.7, 2.5))
    rgb = rgb * (1 - random.uniform(0.25, 0.65) * shade[..., None] * (1.05, 1, 0.8)).astype(np.float32)
    rgb = _paste(rgb, cv2.dilate(paint, None) * (numbers == 0)[..., None] + paint, numbers > 0, 0.5)
    haze = random.uniform(0, 0.3)
    return _finished(cv2.GaussianBlur(rgb, (0, 0), 0.5) * (1 - haze) + haze * random.normal(125, 8, 3), numbers)


def fields(random: Generator, grounds: list[np.ndarray]) -> Photo:
    """Return ground that is cut into parcels, some of them with a hedge or a track along their border."""
    numbers, tilt = np.ones((SIDE, SIDE), np.int32), random.uniform(0, np.pi)
    bend = random.choice([0, 0, 1, 5]) * _noise(random, 50)
    for number in range(2, random.integers(5, 16)):
        row, col = random.integers(SIDE, size=2)
        angle = tilt + number * np.pi / 2 + random.normal(0, 0.15)
        beyond = (_X - col) * np.cos(angle) + (_Y - row) * np.sin(angle) + bend > 0
        numbers[(numbers == numbers[row, col]) & beyond] = number
    rgb, borders = _texture(random, grounds), _surface(random, grounds)
    for number in np.unique(numbers):
        mask = (numbers == number).view(np.uint8)
        if random.random() < 0.2:
            numbers[mask > 0] = 0
            continue
        if random.random() < 0.4:
            rgb = _paste(rgb, borders, mask, 0.6)
            numbers[mask > 0] = 0
            mask = cv2.erode(mask, np.ones((3, 3), np.uint8))
            numbers[mask > 0] = number
        rgb = _paste(rgb, _surface(random, grounds), mask, 0.6)
    return _finished(rgb, numbers)
