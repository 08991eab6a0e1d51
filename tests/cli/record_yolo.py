"""Writes yolo.onnx, a narrow YOLOv8 with seeded weights, and in yolo.json what ONNX Runtime and
torchvision find with it in the examples' cat.

    python tests/cli/record_yolo.py

The layers, the output and the metadata are those of Ultralytics' export. Only the widths are smaller.
"""

import json
from pathlib import Path

import cv2
import onnx
import onnxruntime
import torch
from torch import nn
from torchvision.ops import batched_nms, box_convert

HERE = Path(__file__).parent
NAMES = {0: "cat", 1: "cook's hat", 2: "crème brûlée"}
SIDE, BINS, STRIDES = 160, 16, (8, 16, 32)
SCORE_THRESHOLD, IOU_THRESHOLD = 0.25, 0.7


def conv(inputs, outputs, size=1, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=1),
        nn.SiLU(),
    )


class C2f(nn.Module):
    def __init__(self, inputs, outputs, depth=1, shortcut=False):
        super().__init__()
        half = outputs // 2
        self.shortcut = shortcut
        self.split, self.join = conv(inputs, outputs), conv((2 + depth) * half, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x):
        parts = list(self.split(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(block(parts[-1]) + parts[-1] if self.shortcut else block(parts[-1]))
        return self.join(torch.cat(parts, 1))


class Sppf(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.narrow, self.join = conv(width, width // 2), conv(2 * width, width)

    def forward(self, x):
        parts = [self.narrow(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.join(torch.cat(parts, 1))


class Head(nn.Module):
    """Each side of a box is the mean of a distribution over its distance from the cell."""

    def __init__(self, widths, hidden=4):
        super().__init__()
        self.sides, self.classes = (
            nn.ModuleList(
                nn.Sequential(conv(w, hidden, 3), conv(hidden, hidden, 3), nn.Conv2d(hidden, n, 1))
                for w in widths
            )
            for n in (4 * BINS, len(NAMES))
        )
        for branch in self.sides:
            branch[-1].bias.data = -0.5 * torch.arange(BINS).repeat(4).float()
        for branch in self.classes:
            branch[-1].bias.data.fill_(-2.6)
        self.mean = nn.Conv2d(BINS, 1, 1, bias=False)
        self.mean.weight.data = torch.arange(BINS).float().view(1, BINS, 1, 1)
        cells = [(x, y, s) for s in STRIDES for y in range(SIDE // s) for x in range(SIDE // s)]
        self.cells = torch.tensor(cells).T[None].float()

    def forward(self, maps):
        levels = zip(maps, self.sides, self.classes, strict=True)
        raw = torch.cat([torch.cat([s(x), c(x)], 1).flatten(2) for x, s, c in levels], 2)
        sides, classes = raw.split([4 * BINS, len(NAMES)], 1)
        distances = self.mean(sides.view(1, 4, BINS, -1).transpose(2, 1).softmax(1)).view(1, 4, -1)
        before, after = distances.chunk(2, 1)
        first, last = self.cells[:, :2] + 0.5 - before, self.cells[:, :2] + 0.5 + after
        boxes = torch.cat([(first + last) / 2, last - first], 1) * self.cells[:, 2:]
        return torch.cat([boxes, classes.sigmoid()], 1)


class Yolo(nn.Module):
    def __init__(self, a=4, b=8, c=12):
        super().__init__()
        self.to_8 = nn.Sequential(
            conv(3, a, 3, 2),
            conv(a, a, 3, 2),
            C2f(a, a, 1, True),
            conv(a, b, 3, 2),
            C2f(b, b, 2, True),
        )
        self.to_16 = nn.Sequential(conv(b, b, 3, 2), C2f(b, b, 2, True))
        self.to_32 = nn.Sequential(conv(b, c, 3, 2), C2f(c, c, 1, True), Sppf(c))
        self.upsample = nn.Upsample(scale_factor=2)
        self.up_16, self.up_8 = C2f(c + b, b), C2f(2 * b, b)
        self.halve_8, self.halve_16 = conv(b, b, 3, 2), conv(b, b, 3, 2)
        self.down_16, self.down_32 = C2f(2 * b, b), C2f(b + c, c)
        self.head = Head([b, b, c])

    def forward(self, image):
        p3 = self.to_8(image)
        p4 = self.to_16(p3)
        p5 = self.to_32(p4)
        p4 = self.up_16(torch.cat([self.upsample(p5), p4], 1))
        p3 = self.up_8(torch.cat([self.upsample(p4), p3], 1))
        p4 = self.down_16(torch.cat([self.halve_8(p3), p4], 1))
        p5 = self.down_32(torch.cat([self.halve_16(p4), p5], 1))
        return self.head([p3, p4, p5])


def main():
    photo = cv2.imread(HERE.parents[1] / "examples" / "chelsea.png", cv2.IMREAD_COLOR_RGB)
    height = round(SIDE * photo.shape[0] / photo.shape[1])
    top = (SIDE - height) // 2
    batch = torch.full((1, 3, SIDE, SIDE), 114 / 255)
    small = cv2.resize(photo.astype("f4") / 255, (SIDE, height))
    batch[0, :, top : top + height] = torch.from_numpy(small).permute(2, 0, 1)

    torch.manual_seed(1)
    model = Yolo()
    # This sets the norms' statistics, without which the picture would fade out in the first layers.
    model(batch)
    path = HERE / "yolo.onnx"
    names = {"input_names": ["images"], "output_names": ["output0"]}
    torch.onnx.export(model.eval(), batch, path, opset_version=17, dynamo=False, **names)
    exported = onnx.load(path)
    onnx.helper.set_model_props(exported, {"task": "detect", "names": str(NAMES)})
    onnx.save(exported, path)

    output = onnxruntime.InferenceSession(path).run(None, {"images": batch.numpy()})[0]
    rows = torch.from_numpy(output[0]).T
    rows = rows[rows[:, 4:].amax(1) > SCORE_THRESHOLD]
    boxes, (scores, classes) = box_convert(rows[:, :4], "cxcywh", "xyxy"), rows[:, 4:].max(1)
    fractions = (boxes - torch.tensor([0, top] * 2)) / torch.tensor([SIDE, height] * 2)
    found = [
        {
            "class": int(classes[i]),
            "label": NAMES[int(classes[i])],
            "score": round(float(scores[i]), 6),
            "box": [round(float(value), 6) for value in fractions[i].clamp(0, 1)],
        }
        for i in batched_nms(boxes, scores, classes, IOU_THRESHOLD)
    ]
    (HERE / "yolo.json").write_text("[\n" + ",\n".join(map(json.dumps, found)) + "\n]\n")


if __name__ == "__main__":
    main()
