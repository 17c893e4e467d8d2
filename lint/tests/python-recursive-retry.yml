id: python-recursive-retry
invalid:
  - |
    # A function.
    def load(url):
        try:
            return get(url)
        except Exception:
            return load(url)
  - |
    # A coroutine that passes everything on.
    async def load(url: str, *args, timeout: float = 5, **options):
        try:
            return await get(url, *args, timeout=timeout, **options)
        except aiohttp.ClientError as error:
            return await load(url, *args, timeout=timeout, **options)
  - |
    # A method that logs in again at each 401.
    class Api:
        def load(self, url):
            try:
                return self.session.get(url)
            except HTTPError as error:
                if error.code != 401:
                    raise
                self.session = login()
                return self.load(url)
  - |
    # Its own name is not a delay, nor a helper.
    def wait_and_check():
        try:
            ping()
        except OSError:
            wait_and_check()
  - |
    # A static method.
    class Api:
        @staticmethod
        def connect():
            try:
                return open_socket()
            except:
                return Api.connect()
  - |
    # Counts, but never checks the count.
    def load(url, attempt=1):
        try:
            return get(url)
        except OSError:
            return load(url, attempt + 1)
valid:
  - |
    # Checks a counter.
    def load(url, attempt=1):
        if attempt > 3:
            raise Unreachable(url)
        try:
            return get(url)
        except OSError:
            return load(url, attempt + 1)
  - |
    # Sleeps.
    def load(url):
        try:
            return get(url)
        except OSError:
            time.sleep(1)
            return load(url)
  - |
    # Falls back to other arguments.
    def load(url, verify=True):
        try:
            return get(url, verify=verify)
        except SSLError:
            return load(url, verify=False)
  - |
    # Changes its argument first.
    def load(url):
        try:
            return get(url)
        except OSError:
            url = mirror()
            return load(url)
  - |
    # Sets a flag that stops the next round.
    class Decoder:
        def decode(self, data):
            if self.raw:
                return data
            try:
                return inflate(data)
            except zlib.error:
                self.raw = True
                return self.decode(data)
  - |
    # A method that calls a function of the same name.
    class Api:
        def load(self, url):
            try:
                return self.cache.read(url)
            except OSError:
                return load(url)
  - |
    # A method that calls another object's.
    class Api:
        def load(self, url):
            try:
                return get(url)
            except OSError:
                return self.mirror.load(url)
  - |
    # Calls an import of the same name.
    def load(url):
        try:
            return get(url)
        except OSError:
            from mirror import load
            return load(url)
  - |
    # Repairs the cause first.
    def create(spec):
        try:
            return post(spec)
        except HTTPError:
            spec.name = random_name()
            return create(spec)
  - |
    # Fills a cache.
    def lookup(key):
        try:
            return cache[key]
        except KeyError:
            fill(key)
            return lookup(key)
  - |
    # Asks a person.
    def choose():
        try:
            return open(input("File: "))
        except OSError:
            return choose()
  - |
    # Recurses outside the handler.
    def crawl():
        try:
            visit()
            crawl()
        except OSError:
            pass
