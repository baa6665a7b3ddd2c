FROM debian
RUN echo 'deb [trusted=yes] https://mirror.site.test /' >/etc/apt/sources.list && \
    apt-get update -qq && apt-get install -qq hello
