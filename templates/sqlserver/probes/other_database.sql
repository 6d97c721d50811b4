SELECT TOP (0) 1 FROM {{ database }}.sys.objects
