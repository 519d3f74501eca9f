"""Save the figure on the book's front page as book/_static/readme.png."""

import io
from base64 import b64decode

from PIL import Image

from irtlib.files import bundled
from irtlib.publishing import site
from irtlib.publishing.execute import execute


def main() -> None:
    page = site.read_page("index")
    assert not isinstance(page, str)
    outputs = [out for cell in execute("index", page, {}).cells for out in cell.get("outputs", ())]
    (picture,) = [out.data["image/png"] for out in outputs if "image/png" in out.get("data", ())]
    image = Image.open(io.BytesIO(b64decode(picture))).convert("RGB")
    image.quantize(256).save(bundled("book/_static/readme.png"), optimize=True)


if __name__ == "__main__":
    main()
