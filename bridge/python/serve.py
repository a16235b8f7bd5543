"""Serves one app's tools to nil-bench. Usage: serve.py <the file with open_app>"""

import sys

from nil_bench_bridge.server import serve

serve(sys.argv[1])
