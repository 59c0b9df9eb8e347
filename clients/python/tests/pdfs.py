"""PDFs made to order."""

PAGES = ["We built wells for 40 villages.", "Our plants now run on solar energy."]


def pdf(pages, padding=0):
    """A line of text on each page, and an unused stream of so many bytes."""

    def stream(data):
        return f"<</Length {len(data)}>>\nstream\n{data}\nendstream"

    kids = " ".join(f"{5 + 2 * at} 0 R" for at in range(len(pages)))
    shared = "/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}{shared}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        stream("0" * padding),
    ]
    for text in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(stream(f"BT /F 11 Tf 70 400 Td ({text}) Tj ET"))
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n{0:010} 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF\n"
    return (file + table + trailer).encode()
